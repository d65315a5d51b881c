//go:build race

package binaries

const race = true
