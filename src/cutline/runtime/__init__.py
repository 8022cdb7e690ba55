"""Run a network, written once against `Ops`, on OpenVINO or on torch."""
