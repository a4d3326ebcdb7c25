"""The main job, with a folder for each subject."""
