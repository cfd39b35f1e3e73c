"""Reading the ledger for the text that a rule asks to have recalled."""
