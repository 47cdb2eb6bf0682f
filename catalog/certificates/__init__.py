"""The certificate: how it is planned, issued, stored and verified."""
