"""Users' functions and values on their way to the actors, and their life there."""
