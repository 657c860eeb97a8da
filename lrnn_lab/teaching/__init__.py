"""What the chapters share: their opening, figures, live training and the judging of exercises."""
