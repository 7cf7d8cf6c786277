"""Personal data: one list of its fields, and all that erases it or hands it over."""
