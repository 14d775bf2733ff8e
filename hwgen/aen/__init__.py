"""The integer Artificial Epigenetic Network of Walter, Bale and Tyrrell (2021)."""
