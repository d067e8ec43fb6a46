"""The same jobs on a Spark cluster. Rows reach the same code through Arrow, and only sums reach the driver."""
