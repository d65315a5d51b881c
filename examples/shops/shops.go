// Package shops holds a source file for each shop system that `aggregator inspect` knows by its tables. To teach it
// another, add a folder.
package shops

import "embed"

// Sources has each folder's source.yaml.
//
//go:embed */source.yaml
var Sources embed.FS
