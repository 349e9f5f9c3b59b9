"""The KNIME nodes, and the glue between KNIME and the backend."""
