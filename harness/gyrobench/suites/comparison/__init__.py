"""Two sets of measurements side by side: two machines, or one machine on two dates."""
