package cli

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"phylo/internal/alignment"
)

// peerAdvice returns what to write for a flag of IQ-TREE, RAxML, FastTree, PhyML or jModelTest.
func peerAdvice(flag string) (advice string, known bool) {
	for _, entry := range [][2]string{
		{"-bb --ufboot", "use -B, as in -B 1000"},
		{"--bs-trees --boot -bo -bc --bonly -N -#", "use -b for the standard bootstrap (-b auto stops at convergence), or --runs for several searches"},
		{"--all -f", "use phylo infer with -b 100 or -B 1000 for a tree with supports"},
		{"--bs-metric", "use --tbe for the transfer bootstrap"},
		{"-bnni --bnni -wbt -wbtl --wbt --wbtl --boot-trees", "use -B alone, which also saves the replicates' trees"},
		{"-lbp --lbp -boot", "use --alrt 1000 for a local test of each branch"},
		{"-nt", "use -T for the number of threads; DNA is recognised without a flag, or with --type dna"},
		{"-ntmax --threads-max --workers -tr", "use -T, which is a ceiling"},
		{"-pre", "use --prefix"},
		{"-n -w", "use --prefix to name the files, or phylo evaluate to keep a tree as it is"},
		{"--msa -i -d --input", "give the alignment as the first argument, or with -s"},
		{"--msa-format", "leave it out, since the format is recognised"},
		{"-st --seqtype --data-type", "use --type"},
		{"-mem --mem", "use --memory"},
		{"-te --evaluate -u", "use phylo evaluate ALIGNMENT -t TREE to keep the tree; phylo infer -t only starts from it"},
		{"-z --trees", "use phylo evaluate ALIGNMENT -t TREES"},
		{"-zb -zw -au --test-au", "use phylo evaluate ALIGNMENT -t TREES --test"},
		{"-blfix --loglh --opt-branches", "use phylo evaluate with --fixed-lengths"},
		{"-asr --ancestral", "use phylo evaluate ALIGNMENT -t TREE --ancestral"},
		{"-wsl --sitelh", "use phylo evaluate with --site-lnl"},
		{"-wsr --rate", "use phylo evaluate with --site-rates"},
		{"-spp", "use -p"},
		{"-sp -Q", "use -p with --branch-lengths separate"},
		{"--brlen --edge", "use --branch-lengths with proportional, shared or separate"},
		{"-S", "give the folder as the argument, as in phylo infer genes/"},
		{"--tree-constraint -constraints", "use -g"},
		{"-intree -intree1", "use -t"},
		{"-out", "redirect standard output, or use --prefix"},
		{"-gtr -lg -wag -gamma -cat -nocat", "use -m, as in -m GTR+G4 or -m LG+G4"},
		{"-fastest", "use --search draft"},
		{"-mset --mset -madd -mrate -mfreq", "use --models, as in phylo select-model ALIGNMENT --models HKY+G,GTR+I+G"},
		{"-merit --merit -AIC -AICc -BIC -DT -hLRT -dLRT", "use phylo select-model with --criterion, as in --criterion aicc"},
		{"-rcluster -rclusterf --merge", "use phylo select-model -p FILE --merge-partitions"},
		{"--gcf", "use phylo tree support TREE --gene-trees FILE"},
		{"--scf --scfl", "use phylo tree support TREE --sites ALIGNMENT"},
		{"-sup --support", "use phylo tree support TREE REPLICATES"},
		{"-con --consense", "use phylo tree consensus TREES"},
		{"-rf -rf_all --rfdist", "use phylo compare REFERENCE TREES"},
		{"--parse --check", "use phylo check ALIGNMENT"},
		{"--symtest --symtest-only", "use phylo hetero test ALIGNMENT --pairs"},
		{"--alisim", "use phylo simulate"},
		{"-czb --polytomy", "use --collapse"},
		{"-x", "use --seed"},
	} {
		if slices.Contains(strings.Fields(entry[0]), flag) {
			return entry[1], true
		}
	}
	return "", false
}

// wordLike matches what is more likely a long flag with one dash than a short one joined to its value.
var wordLike = regexp.MustCompile(`^-[a-zA-Z][a-z_-]+\d*$`)

// refusePeerFlags answers other programs' flags with ours. Left to the parser,
// -pre would be read as -p re, and -te as -t e.
func refusePeerFlags(root *cobra.Command, args []string) error {
	cmd, _, _ := root.Find(args)
	if len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		return nil
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddFlagSet(cmd.LocalFlags())
	flags.AddFlagSet(cmd.InheritedFlags())
	var lines []string
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		word, _, hasValue := strings.Cut(args[i], "=")
		name, dashed := strings.CutPrefix(word, "-")
		long, doubled := strings.CutPrefix(name, "-")
		flag := flags.Lookup(long)
		if len(name) == 1 {
			flag = flags.ShorthandLookup(name)
		}
		advice, known := peerAdvice(word)
		switch {
		case !dashed:
		case word == "-q" && i+1 < len(args) && isScheme(args[i+1]):
			lines = append(lines, "-q means --quiet here; for partitions use -p, with --branch-lengths shared for IQ-TREE's -q")
		case flag != nil && (doubled || len(name) == 1):
			if flag.NoOptDefVal == "" && !hasValue {
				i++ // the next word is a value, whatever it looks like
			}
		case flag != nil || word == "-help" || word == "-version":
			lines = append(lines, fmt.Sprintf("%s needs two dashes; use -%s", word, word))
		case cmd == root && (word == "-s" || word == "--msa"):
			lines = append(lines, "a command comes first, as in: phylo infer -s ALIGNMENT")
		case known:
			lines = append(lines, fmt.Sprintf("%s is not a flag of %s; %s", word, cmd.CommandPath(), advice))
		case wordLike.MatchString(word):
			lines = append(lines, fmt.Sprintf("%s is not a flag of %s; a long flag has two dashes, and a space follows a short one", word, cmd.CommandPath()))
		}
	}
	if lines == nil {
		return nil
	}
	return errors.New(strings.Join(lines, "\n"))
}

// isScheme reports whether a path is that of a partition file which is not also an alignment.
func isScheme(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 || path == "-" {
		return false
	}
	if _, err := alignment.ReadScheme(path, nil, nil); err != nil {
		return false
	}
	_, err := alignment.Read(path, nil, alignment.ReadOptions{})
	return err != nil
}
