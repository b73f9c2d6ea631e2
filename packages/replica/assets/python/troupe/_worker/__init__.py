"""Runs what its replica asks for. Admission, deadlines and batching stay in the replica."""
