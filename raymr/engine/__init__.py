"""Tasks, the shuffle, and the two ways to run them: on Ray actors, or in this process."""
