"""Which samples make up each batch: shuffles, samplers, buckets and streams, and each rank's share of them."""
