"""Run the commands of a gate and keep their raw output."""
