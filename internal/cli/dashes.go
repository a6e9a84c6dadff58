package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// withUsualDashes rewrites long flags typed with one dash, as IQ-TREE takes
// them. Left alone, -seed would be read as -s eed and -pre as -p re.
func withUsualDashes(root *cobra.Command, args []string) []string {
	args = append([]string{}, args...) // never nil, which cobra takes to mean os.Args
	cmd, _, err := root.Find(args)
	if err != nil {
		return args
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddFlagSet(cmd.LocalFlags())
	flags.AddFlagSet(cmd.InheritedFlags())
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		word, value, hasValue := strings.Cut(args[i], "=")
		flag := flagNamed(flags, word)
		switch {
		case flag == nil:
		case hasValue:
			args[i] = "--" + flag.Name + "=" + value
		default:
			args[i] = "--" + flag.Name
			if flag.NoOptDefVal == "" {
				i++ // the next word is a value, whatever it looks like
			}
		}
	}
	return args
}

// flagNamed returns the flag that a word such as -T, --seed or -nt names, if any.
func flagNamed(flags *pflag.FlagSet, word string) *pflag.Flag {
	name, dashed := strings.CutPrefix(word, "-")
	if !dashed {
		return nil
	}
	if current, old := map[string]string{"bb": "B", "nt": "T", "pre": "prefix", "st": "type", "mem": "memory"}[name]; old {
		name = current
	}
	if len(name) == 1 {
		return flags.ShorthandLookup(name)
	}
	return flags.Lookup(strings.TrimPrefix(name, "-"))
}
