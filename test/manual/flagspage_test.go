package manual

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const flagsPreamble = `<!-- Generated: go test ./test/manual -run Flags -update -->
# Flags

[Shared flags](#shared-flags) come last, under the commands that take them. A value that is not in capitals is the default.
`

// command is a subcommand, as --flag-model prints it.
type command struct {
	program    string
	Name, Help string
	Arguments  []string
	Flags      []option
}

type option struct{ Usage, Group, Help, Default string }

// sharedFlags are those of one group that the same subcommands take.
type sharedFlags struct {
	group, takers string
	flags         []option
}

// flagsPage lists each flag once: under its subcommand, or under its group if several take it.
func flagsPage(commands []command) string {
	var page strings.Builder
	page.WriteString(flagsPreamble)
	var shared []sharedFlags
	for i, c := range commands {
		if i == 0 || c.program != commands[i-1].program {
			fmt.Fprintf(&page, "\n## %s\n", c.program)
		}
		var own []option
		for _, o := range c.Flags {
			takers := slices.DeleteFunc(slices.Clone(commands), func(other command) bool { return !slices.Contains(other.Flags, o) })
			if len(takers) == 1 {
				own = append(own, o)
			} else {
				shared = share(shared, o, namesOf(takers, commands))
			}
		}
		usage := strings.Join(append([]string{c.Name}, c.Arguments...), " ")
		fmt.Fprintf(&page, "\n**`%s`**: %s\n%s", usage, markUp(c.Help), listOf(own))
	}
	page.WriteString("\n## Shared flags\n")
	slices.SortStableFunc(shared, func(a, b sharedFlags) int { return cmp.Compare(a.group, b.group) })
	for i, s := range shared {
		if s.group != "" && (i == 0 || s.group != shared[i-1].group) {
			fmt.Fprintf(&page, "\n### %s\n", s.group)
		}
		fmt.Fprintf(&page, "\n%s:\n%s", s.takers, listOf(s.flags))
	}
	return page.String()
}

func share(shared []sharedFlags, o option, takers string) []sharedFlags {
	i := slices.IndexFunc(shared, func(s sharedFlags) bool { return s.group == o.Group && s.takers == takers })
	if i < 0 {
		return append(shared, sharedFlags{o.Group, takers, []option{o}})
	}
	if !slices.Contains(shared[i].flags, o) {
		shared[i].flags = append(shared[i].flags, o)
	}
	return shared
}

// namesOf gives a program's name alone if all of its subcommands are among the takers.
func namesOf(takers, all []command) string {
	if len(takers) == len(all) {
		return "Every command"
	}
	var names []string
	for _, c := range takers {
		name := c.program
		if some := subcommands(takers, c.program); len(some) < len(subcommands(all, c.program)) {
			name += " " + strings.Join(some, "|")
		}
		names = append(names, "`"+name+"`")
	}
	return strings.Join(slices.Compact(names), ", ")
}

func subcommands(commands []command, program string) []string {
	var names []string
	for _, c := range commands {
		if c.program == program {
			names = append(names, c.Name)
		}
	}
	return names
}

func listOf(flags []option) string {
	if len(flags) == 0 {
		return ""
	}
	var list strings.Builder
	for _, o := range flags {
		help := o.Help
		// A flag that has no placeholder shows its default in that place, as in --help.
		if o.Default != "" && !strings.HasSuffix(o.Usage, "="+o.Default) && !strings.Contains(help, "default") {
			help += " Default: " + o.Default + "."
		}
		fmt.Fprintf(&list, "\n- `%s`: %s", o.Usage, markUp(help))
	}
	return list.String() + "\n"
}

var codeWord = regexp.MustCompile(`--[a-z][a-z-]*|\b[A-Z]+_[A-Z_]+\b|\w+://\S*\w`)

// markUp sets the flags, variables and URLs of a help text as code.
func markUp(help string) string { return codeWord.ReplaceAllString(help, "`$0`") }
