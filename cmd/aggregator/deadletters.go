package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/ordertally/ordertally/internal/cli/report"
	"github.com/ordertally/ordertally/internal/files/repair"
	"github.com/ordertally/ordertally/internal/ops/deadletters"
	"github.com/ordertally/ordertally/internal/pipeline"
)

type deadLettersCommand struct {
	JSON bool `name:"json" xor:"form" help:"Print JSON Lines, with the whole values."`
	// No variable: ORDERTALLY_OUT names the folder of the result files.
	Out     string   `xor:"form" env:"-" placeholder:"DIR" help:"Write them there as files that can be corrected and given to ingest."`
	Dismiss []string `xor:"form" env:"-" placeholder:"ID" help:"Close the letters with these ids, or all, without sending them."`
}

func (d *deadLettersCommand) Run(ctx context.Context, shared *commands) error {
	return shared.open(ctx, func(p *pipeline.Pipeline) error {
		index := deadletters.IndexOf(p)
		defer index.Close()
		switch {
		case d.Dismiss != nil:
			return d.dismiss(ctx, index)
		case d.Out != "":
			written, err := repair.Write(ctx, index, p.Inputs, d.Out)
			if err == nil {
				report.Repairs(os.Stdout, written)
			}
			return err
		case d.JSON:
			return report.DeadLettersJSON(ctx, index, os.Stdout)
		}
		return report.DeadLetters(ctx, index, os.Stdout)
	})
}

func (d *deadLettersCommand) dismiss(ctx context.Context, index *deadletters.Index) error {
	chosen := deadletters.Selection{IDs: d.Dismiss}
	if slices.Equal(d.Dismiss, []string{"all"}) {
		chosen.IDs = nil
	}
	count, err := index.Dismiss(ctx, chosen)
	if err == nil {
		fmt.Println("Dismissed:", count)
	}
	return err
}
