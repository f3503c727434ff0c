package bill

import (
	"regexp"
	"strings"
	"unicode"
)

// A Machine is a virtual machine whose running time a charge is for.
type Machine struct {
	Words  []string // in lower case; its type is among them, if the bill has that
	System string
}

var (
	awsInstance   = regexp.MustCompile(`\bboxusage\b|\bon demand .* instance hour`)
	awsService    = regexp.MustCompile(`(?i)ec2|elastic compute`)
	azureInstance = regexp.MustCompile(`(?i)^virtual machines?( scale sets)?$`)
	azureExtras   = regexp.MustCompile(`disk|bandwidth|data transfer|licen[cs]e|address`)
	gcpInstance   = regexp.MustCompile(`\b(core|ram|gpu|cpu) running in|\bautopilot .*pod (mcpu|memory)`)
	interruptible = regexp.MustCompile(`\b(spot|preemptible|low priority)\b`)
)

// Machine reports whether c, which is the row, is for the running of one that is not on Spot. A disk or an address is not.
func (r *Reader) Machine(c Charge) (_ Machine, isOne bool) {
	text := strings.ToLower(c.Description + " " + r.layout.machine())
	switch {
	case interruptible.MatchString(text):
	case awsService.MatchString(c.Service):
		isOne = awsInstance.MatchString(text)
	case azureInstance.MatchString(c.Service):
		isOne = strings.Contains(strings.ToLower(c.Resource), "/virtualmachine") && !azureExtras.MatchString(strings.ToLower(c.Description))
	default:
		isOne = gcpInstance.MatchString(text)
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`:",{}`, r) })
	return Machine{words, System(text)}, isOne
}

var systems = []struct {
	name    string
	pattern *regexp.Regexp
}{
	{"windows", regexp.MustCompile(`(?i)\bwindows`)}, {"rhel", regexp.MustCompile(`(?i)\brhel\b|\bred hat`)},
	{"suse", regexp.MustCompile(`(?i)\bsuse\b|\bsles\b`)}, {"ubuntu pro", regexp.MustCompile(`(?i)\bubuntu pro\b`)},
}

// Linux is the system of a machine that names no other.
const Linux = "linux"

// System returns the operating system that text names, as far as that changes a price.
func System(text string) string {
	system := Linux
	for _, s := range systems {
		if s.pattern.MatchString(text) {
			system = s.name
			break
		}
	}
	if strings.Contains(strings.ToLower(text), "with sql") {
		system += " with sql"
	}
	return system
}
