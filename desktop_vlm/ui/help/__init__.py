"""The welcome screen, the guide and the sample pictures, none of which needs the network."""
