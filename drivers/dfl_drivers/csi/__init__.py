"""What all CSI radios share: senders, clocks, and the joining of several receivers into rounds."""
