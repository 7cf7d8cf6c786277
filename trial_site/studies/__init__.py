"""Studies, their arms and learners, participants and tasks."""
