"""The reader: one network, for any table, that tells what the words of a turn are for."""
