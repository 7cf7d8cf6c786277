"""What a study asks its workers: the definition, the files that give one, and the rules."""
