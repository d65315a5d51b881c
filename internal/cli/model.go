package cli

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/alecthomas/kong"
)

// modelFlag prints the grammar as JSON and exits. The manual's page of flags is generated from that.
type modelFlag bool

type commandModel struct {
	Name      string
	Arguments []string
	Help      string
	Flags     []flagModel
}

type flagModel struct{ Usage, Group, Help, Default string }

// BeforeReset runs before kong asks for a subcommand, as it does for --version.
func (modelFlag) BeforeReset(app *kong.Kong) error {
	var commands []commandModel
	for _, node := range app.Model.Children {
		command := commandModel{Name: node.Name, Help: node.Help}
		for _, argument := range node.Positional {
			command.Arguments = append(command.Arguments, argument.Summary())
		}
		for _, flags := range node.AllFlags(true) {
			for _, flag := range flags {
				command.Flags = append(command.Flags, modelOf(flag))
			}
		}
		commands = append(commands, command)
	}
	if err := json.NewEncoder(app.Stdout).Encode(commands); err != nil {
		return err
	}
	app.Exit(exitDone)
	return nil
}

func modelOf(flag *kong.Flag) flagModel {
	model := flagModel{Usage: "--" + flag.Name, Help: flag.Help, Default: flag.Default}
	if !flag.IsBool() {
		model.Usage += "=" + cmp.Or(flag.PlaceHolder, flag.Default, "VALUE")
	}
	if flag.Group != nil {
		model.Group = strings.TrimSuffix(flag.Group.Title, ":")
	}
	return model
}
