"""What all stages share: options, text, names, output files, expressions, workers, the call tree and formulas."""
