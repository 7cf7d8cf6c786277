"""What bots make of an agent's words, so that they can rehearse a study."""
