"""The statistical methods: arrays in, arrays out."""
