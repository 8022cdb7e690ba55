"""Name what a picture shows, from thousands of terms."""
