"""Reports: one HTML file that works offline, figures as PNG and PDF, and a CSV summary."""
