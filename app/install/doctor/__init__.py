"""The checks of `hookledger doctor`, one area a file."""
