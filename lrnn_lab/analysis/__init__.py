"""What a trained model has learned: its automaton, how long it stays right, and how to repair it."""
