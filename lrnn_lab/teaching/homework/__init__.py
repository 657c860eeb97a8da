"""Setting and marking homework: notebooks in nbgrader's format, with answer cells and hidden tests."""
