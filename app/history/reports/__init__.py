"""What sessions did, and how they kept the rules."""
