//go:build unix

package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/ops/internal/gate"
)

const (
	namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n"
	// pod has no finding of HIGH or above, but for what is put in its security context.
	pod = `apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  securityContext: {runAsNonRoot: true}
  containers:
  - name: web
    image: web:1
    env: [{name: PASSWORD, value: ` + secret + `}]
    securityContext:
      readOnlyRootFilesystem: true
`
	privilegedPod = pod + "      privileged: true\n"
)

// newDeployer returns a user who has the tools, and these files, named and spelled out in turn.
func newDeployer(t *testing.T, files ...string) *user {
	testenv.Require(t, "trivy")
	testenv.Require(t, "tofu")
	u := newUser(t)
	for i := 0; i < len(files); i += 2 {
		u.write(files[i], files[i+1])
	}
	return u
}

func (u *user) gate(status int, args ...string) (said string, evidence gate.Evidence) {
	u.Helper()
	said = u.run(status, append([]string{"gate", "--offline"}, args...)...).all
	lacks(u.T, said+u.read("dlockops-evidence.json"), secret)
	return squeezed(said), u.evidence()
}

func (u *user) evidence() gate.Evidence {
	u.Helper()
	return decode[gate.Evidence](u.T, u.read("dlockops-evidence.json"))
}

func failing(e gate.Evidence) string {
	var found []string
	for _, f := range e.Findings {
		if f.Fails {
			found = append(found, strings.TrimSpace(fmt.Sprint(f.Rule, " ", f.Place, " ", f.Resource)))
		}
	}
	slices.Sort(found)
	return strings.Join(found, "; ")
}

func TestCleanManifestsPassUntilTheSeverityIsLowered(t *testing.T) {
	t.Parallel()
	u := newDeployer(t, "all.yaml", "---\n"+namespace+"---\n# nothing\n---\n"+pod+"---\n", "README.md", "#", ".gitkeep", "", ".git/x.json", "[")
	said, e := u.gate(0, "--manifests", ".", "--actor", "release-bot")
	testenv.Contains(t, said, "Manifests: 2 objects", "PASSED: 0 findings at HIGH or above")
	testenv.Equal(t, "the record", fmt.Sprint(e.Verdict, " ", e.Actor, " ", e.Files[0].Path, " ", len(e.Files[0].SHA256), " ", e.Tools[0].Name, " ", len(e.Tools[0].SHA256)), "passed release-bot all.yaml 64 trivy 64")
	testenv.Equal(t, "it has lesser findings, a version and times", len(e.Findings) > 0 && e.Tools[0].Version != "" && e.Finished.After(e.Started), true)

	said, _ = u.gate(1, "--manifests", ".", "--severity", "Low") // and the evidence is not taken for a manifest
	testenv.Contains(t, said, "MEDIUM KSV-0001 all.yaml:8 Pod/web: ", "FAILED")
}

// Trivy alone passes most of these.
func TestPrivilegedPodIsFoundHoweverItIsWritten(t *testing.T) {
	t.Parallel()
	utf16 := "\xff\xfe" + strings.Join(strings.Split(privilegedPod, ""), "\x00") + "\x00"
	u := newDeployer(t,
		"k8s/CAPITALS.YAML", privilegedPod,
		"k8s/comment.yaml", namespace+"--- # the pod\n"+privilegedPod,
		"k8s/deep/.hidden.yml", privilegedPod,
		"k8s/generated.yaml", strings.Replace(privilegedPod, "{name: web,", "{generateName: web,", 1),
		"k8s/mac.yaml", strings.ReplaceAll(namespace+"---\n"+privilegedPod, "\n", "\r"),
		"k8s/list.yaml", "apiVersion: v1\nkind: List\nitems:\n- "+strings.ReplaceAll(privilegedPod, "\n", "\n  "),
		"k8s/merge.yaml", pod+"      <<: {privileged: true}\n",
		"k8s/numbers.yaml", privilegedPod+"    resources: {limits: {cpu: 0.5, memory: 1e9}}\n  priority: -10\n  activeDeadlineSeconds: 18446744073709551616\n",
		"k8s/tabs.json", "{\n\t"+`"apiVersion":"v1","kind":"Pod","metadata":{"name":"web","annotations":{"a":"\/\ud83d\ude00"}},"spec":{"securityContext":{"runAsNonRoot":true},"containers":[{"name":"web","securityContext":{"privileged":true,"readOnlyRootFilesystem":true}}]}}`,
		"k8s/utf16.yaml", utf16,
		"k8s/windows.yaml", "\ufeff"+strings.ReplaceAll(privilegedPod, "\n", "\r\n"),
		"k8s/yes.yaml", pod+"      privileged: yes\n",
		".trivyignore", "KSV-0017\n", "k8s/.trivyignore", "KSV-0017\n", "trivy.yaml", "severity: [LOW]\n")
	u.set("TRIVY_SEVERITY=LOW", "TRIVY_IGNOREFILE="+u.path(".trivyignore"))
	var want []string
	for _, place := range []string{"CAPITALS.YAML:1", "comment.yaml:5", "deep/.hidden.yml:1", "generated.yaml:1", "list.yaml:4", "mac.yaml:5", "merge.yaml:1", "numbers.yaml:1", "tabs.json:1", "utf16.yaml:1", "windows.yaml:1", "yes.yaml:1"} {
		want = append(want, "KSV-0017 k8s/"+place+" Pod/web")
	}
	_, spec, _ := strings.Cut(privilegedPod, "spec:")
	u.write("k8s/z.yaml", "apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nmetadata: {name: web}\nspec:\n template:\n  spec:"+strings.ReplaceAll(spec, "\n", "\n  "))
	want = append(want, "KSV-0017 k8s/z.yaml:1 Rollout/web")
	_, e := u.gate(1, "--manifests", "k8s")
	testenv.Equal(t, "failing", failing(e), strings.Join(want, "; "))
}

func TestEveryManifestThatNoScannerReadIsNamed(t *testing.T) {
	t.Parallel()
	u := newDeployer(t, "k8s/good.yaml", namespace, "other/pod.yaml", privilegedPod)
	causes := map[string][2]string{
		"broken.yaml":        {namespace + "data: [" + secret + "\n", "is malformed YAML: line"},
		"joined.yaml":        {privilegedPod + namespace, `"apiVersion" already defined`},
		"mistyped.yaml":      {namespace + "data: !!int " + secret + "\n", "is malformed YAML"},
		"starred.yaml":       {namespace + "data: *" + secret + "\n", "unknown anchor"},
		"template.yaml":      {"{{- if .Values.on }}\n" + pod + "{{- end }}\n", "must be rendered first"},
		"values.yaml":        {"replicas: 2\n", "has an apiVersion, a kind and a metadata.name"},
		"text.yaml":          {"just words\n", "has an apiVersion"},
		"empty.yaml":         {"# nothing\n", "it is empty"},
		"kustomization.yaml": {"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", "kubectl kustomize"},
		"pod.yaml.txt":       {privilegedPod, "not a YAML or JSON file"},
		"huge.yaml":          {strings.Repeat("#", 16<<20+1), "over the limit of 16 MiB"},
	}
	excluding := []string{"--manifests", "k8s", "--exclude", "./k8s/linked"}
	for name, c := range causes {
		u.write("k8s/"+name, c[0])
		excluding = append(excluding, "--exclude", name)
	}
	testenv.OK(t, os.Symlink(u.path("other"), u.path("k8s/linked")))
	causes["linked"] = [2]string{"", "no scanner read it"}

	_, e := u.gate(2, "--manifests", "k8s")
	testenv.Equal(t, "problems", len(e.Problems), len(causes))
	for name, c := range causes {
		isNamed := func(p gate.Problem) bool {
			return strings.HasPrefix(p.Cause, "k8s/"+name) && strings.Contains(p.Cause, c[1])
		}
		testenv.Equal(t, fmt.Sprint(name, " is among ", e.Problems), slices.ContainsFunc(e.Problems, isNamed), true)
	}
	_, e = u.gate(0, excluding...)
	testenv.Equal(t, "exclusions on record", len(e.Excluded), len(causes))
}

func TestNothingToCheckIsNoPass(t *testing.T) {
	t.Parallel()
	u := newDeployer(t, "empty/README.md", "#", "blank/main.tf", "# later\n", "file", "")
	for args, cause := range map[string]string{
		"--manifests empty":   "empty is empty",
		"--terraform empty":   "No configuration files",
		"--terraform blank":   "the plan is empty",
		"--manifests missing": "missing is not a directory",
		"--terraform file":    "file is not a directory",
	} {
		said, e := u.gate(2, strings.Fields(args)...)
		testenv.Contains(t, said, cause)
		testenv.Equal(t, "verdict", e.Verdict, gate.Unchecked)
	}
}

func TestTrivyThatIsMissingOrBrokenIsNoPass(t *testing.T) {
	t.Parallel()
	u := newDeployer(t, "k8s/all.yaml", namespace)
	u.set("PATH=" + u.path("bin"))
	said, _ := u.gate(2, "--manifests", "k8s")
	testenv.Contains(t, said, "trivy is not installed")
	for scan, cause := range map[string]string{
		"kill -SEGV $$":                 "trivy failed (signal: segmentation fault",
		"echo out of memory >&2;exit 1": "| out of memory",
		"echo no report today >&2":      "trivy did not print a report: unexpected end of JSON input\n | no report today",
		`echo {}; printf 'now\tERROR\tbad %s\n' 'file_path="object-1.json"' 'file_path="object-0.json"' >&2`: "trivy did not read Namespace/shop k8s/all.yaml:1\n | now ERROR bad file_path=\"object-0.json\"",
	} {
		u.write("bin/trivy", "#!/bin/sh\n[ $1 = --version ] && exit\n"+scan)
		said, _ := u.gate(2, "--manifests", "k8s")
		testenv.Contains(t, said, squeezed(cause))
	}
}

func TestSuppressionsAreListedAndFailUnlessAllowed(t *testing.T) {
	t.Parallel()
	u := newDeployer(t, "k8s/a.yaml", "# trivy:ignore:ksv017 since it needs "+secret+"\n"+privilegedPod+"---\n#checkov:skip=CKV_K8S_1:"+secret+"\n"+namespace)
	said, e := u.gate(1, "--manifests", "k8s")
	testenv.Contains(t, said, "trivy:ignore:ksv017 k8s/a.yaml:1 1 finding", "checkov:skip=CKV_K8S_1 k8s/a.yaml:15 0 findings", "--allow-suppressions")
	testenv.Equal(t, "failing", failing(e), "KSV-0017 k8s/a.yaml:2 Pod/web")
	said, _ = u.gate(0, "--manifests", "k8s", "--allow-suppressions")
	testenv.Contains(t, said, "(suppressed) Pod/web")

	u.write("k8s/a.yaml", "#trivy:ignore:*\n"+namespace)
	u.gate(1, "--manifests", "k8s") // though it hides nothing

	u.write("k8s/a.yaml", "#trivy:ignore:*\n"+namespace+"---\n"+privilegedPod)
	u.write("k8s/expired.yaml", "#trivy:ignore:KSV-0017:exp:2020-01-01\n"+privilegedPod)
	u.write("k8s/later.yaml", "#trivy:ignore:AVD-KSV-0017:exp:2999-01-01\n"+privilegedPod)
	u.write("k8s/other.yaml", "#trivy:ignore:KSV-0001\n"+privilegedPod)
	u.write("k8s/quoted.yaml", privilegedPod+`    args: ["#trivy:ignore:* ", 'echo #trivy:ignore:* now']`+"\n")
	_, e = u.gate(1, "--manifests", "k8s", "--allow-suppressions")
	testenv.Equal(t, "failing", failing(e), "KSV-0017 k8s/a.yaml:6 Pod/web; KSV-0017 k8s/expired.yaml:2 Pod/web; KSV-0017 k8s/other.yaml:2 Pod/web; KSV-0017 k8s/quoted.yaml:1 Pod/web")
}

func TestGateReadsItsOwnSARIF(t *testing.T) {
	t.Parallel()
	u := newDeployer(t, "k8s/a pod\x1b[2J.yaml", "#trivy:ignore:KSV-0001\n"+privilegedPod)
	text := u.run(1, "gate", "--offline", "--manifests", "k8s", "--format", "sarif").stdout
	testenv.Contains(t, text, `"uri": "k8s/a%20pod%1B%5B2J.yaml"`, `"executionSuccessful": true`)
	u.write("gate.sarif", text)
	said, e := u.gate(1, "--scanner", "cat gate.sarif")
	testenv.Equal(t, "failing", failing(e), "KSV-0017 k8s/a pod\x1b[2J.yaml:2; suppression k8s/a pod\x1b[2J.yaml:1")
	lacks(t, said, "\x1b")

	text = u.run(2, "gate", "--manifests", "missing", "--format", "sarif").stdout
	testenv.Contains(t, text, `"executionSuccessful": false`, "missing is not a directory")
}

func TestScannerPassesOnlyWithAFinishedScan(t *testing.T) {
	t.Parallel()
	log := func(run string) string {
		return `echo '{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"terrascan","version":"1.19.9","rules":[{"id":"R","defaultConfiguration":{"level":"error"}},{"id":"S","properties":{"security-severity":9.1}}]}}` + run + `}]}'`
	}
	for _, c := range []struct {
		command string
		status  int
		said    string
	}{
		{log(`,"results":[]`), 0, "PASSED"},
		{log(`,"results":[{"ruleId":"R","kind":"pass"},{"ruleId":"T"}]`) + "; exit 3", 0, "and 1 below"},
		{log(`,"results":[{"ruleIndex":0,"message":{"text":"open to all"}}]`) + "; exit 3", 1, "HIGH R open to all"},
		{log(`,"results":[{"ruleId":"S","level":"note"}]`), 1, "CRITICAL S"},
		{log(`,"results":[{"ruleId":"T","level":"odd"}]`), 1, "UNKNOWN T"},
		{log(`,"results":[{"ruleId":"T","suppressions":[{"kind":"inSource"}]}]`), 1, "1 suppression"},
		{log(`,"results":[]`) + "; exit 1", 2, "scanner 1 failed (exit status 1)"},
		{log(`,"results":[{"ruleId":"T"}]`) + "; kill -KILL $$", 2, "signal: killed"},
		{log(`,"results":[{"ruleId":"T"}]`) + "; exit 2", 2, "exit status 2"},
		{log(``), 2, "it did not scan"},
		{log(`,"results":[],"invocations":[{"executionSuccessful":false}]`), 2, "did not succeed"},
		{log(`,"results":[],"invocations":[{"executionSuccessful":true,"toolExecutionNotifications":[{"level":"error","message":{"text":"bad file"}}]}]`), 2, "| bad file"},
		{`echo '{"version":"2.1.0","runs":[]}'`, 2, "with a run in it"},
		{"echo done", 2, "did not print SARIF"},
		{"no-such-scanner --key " + secret, 2, "not found"},
	} {
		said, _ := newUser(t).gate(c.status, "--scanner", c.command)
		testenv.Contains(t, said, c.said)
	}

	u := newUser(t)
	testenv.Contains(t, u.run(2, "gate", "--scanner", "echo crashed on "+secret+" >&2; exit 2").all, "| crashed on")
	lacks(t, u.read("dlockops-evidence.json"), secret)

	said := u.run(1, "gate", "--format", "sarif", "--scanner", log(`,"results":[{"ruleId":"R","message":{"text":"found `+secret+`"}}]`)).all
	lacks(t, said+u.read("dlockops-evidence.json"), secret)
	testenv.Equal(t, "tools", fmt.Sprint(u.evidence().Tools), "[{terrascan 1.19.9 }]")
}
