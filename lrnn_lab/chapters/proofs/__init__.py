"""For notebooks/07b_proofs.ipynb, on learning a word problem and proving the model right."""
