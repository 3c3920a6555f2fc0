"""What an assignment with a plan adds to a round: following the plan file, and the owner's edits and accepts."""
