"""What every package needs: errors, units of size, checks of arguments and temporary folders."""
