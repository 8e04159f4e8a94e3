"""Running tasks to their end, on actors or in this process, whatever fails."""
