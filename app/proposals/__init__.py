"""Rules made from what a project has already: other tools' settings, its own files, and its history."""
