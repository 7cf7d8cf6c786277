from dialogue.tables.sheets import MAX_BYTES as MAX_BYTES
