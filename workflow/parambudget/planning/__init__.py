"""What a study needs, worked out while the Snakefile is read. Keep its imports light."""
