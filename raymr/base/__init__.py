"""What every package needs: errors, messages, units of size, argument checks, temporary folders."""
