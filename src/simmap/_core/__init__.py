"""What every layer shares: checked features and labels, notes, results and plumbing."""
