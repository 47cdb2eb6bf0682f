"""Running a module with its own draw of the weights for each example."""
