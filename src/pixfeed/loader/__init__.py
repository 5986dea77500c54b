"""The loader: order, ranks, checkpoints and delivery of training batches."""
