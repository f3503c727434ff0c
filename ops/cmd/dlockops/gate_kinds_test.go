//go:build unix

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/ops/internal/gate"
	"github.com/go-dlock/dlock/ops/internal/opstest"
)

func object(version, kind, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: %s}\n", version, kind, name, spec)
}

func unexamined(e gate.Evidence) string {
	var kinds []string
	for _, u := range e.Unexamined {
		kinds = append(kinds, fmt.Sprint(u.Count, " ", u.Kind, " ", u.Place))
	}
	return strings.Join(kinds, "; ")
}

func TestFindingsReachContainersWhereverTheyAreNested(t *testing.T) {
	t.Parallel()
	const (
		argo, tekton = "argoproj.io/v1alpha1", "tekton.dev/v1"
		privileged   = "{privileged: true, readOnlyRootFilesystem: true}"
		bad          = "{name: a, image: 'a:1', securityContext: " + privileged + "}"
		good         = "{image: 'a:1', securityContext: {readOnlyRootFilesystem: true}}"
		asUser       = "securityContext: {runAsNonRoot: true}"
	)
	var manifest string
	want := map[string]bool{}
	for _, c := range []struct{ version, kind, name, spec, rule string }{
		{argo, "Workflow", "container", "{templates: [{container: " + bad + "}]}", "KSV-0017"},
		{argo, "Workflow", "script", "{templates: [{script: " + bad + "}]}", "KSV-0017"},
		{argo, "Workflow", "init", "{templates: [{container: " + good + ", initContainers: [" + bad + "]}]}", "KSV-0017"},
		{argo, "Workflow", "beside-a-set", "{templates: [{containers: [" + good + "], sidecars: [" + bad + "]}]}", "KSV-0017"},
		{argo, "Workflow", "patch", `{podSpecPatch: "containers: [` + bad + `]"}`, "KSV-0017"},
		{argo, "Workflow", "host", "{hostNetwork: true, templates: [{container: " + good + "}]}", "KSV-0009"},
		{argo, "CronWorkflow", "bare", "{workflowSpec: {templates: [{container: {image: 'a:1'}}]}}", "KSV-0014"},
		{tekton, "Task", "step", "{steps: [" + good + ", " + bad + "]}", "KSV-0017"},
		{tekton, "Task", "template", "{stepTemplate: {securityContext: " + privileged + "}, steps: [{ref: {name: a}}]}", "KSV-0017"},
		{tekton, "Pipeline", "inline", "{tasks: [{taskSpec: {sidecars: [" + bad + "]}}]}", "KSV-0017"},
		{tekton, "StepAction", "action", bad, "KSV-0017"},
		{"batch.volcano.sh/v1alpha1", "Job", "namesake", "{tasks: [{template: {spec: {containers: [" + bad + "]}}}]}", "KSV-0017"},
		{"example.com/v1", "Database", "operator", "{containerSecurityContext: " + privileged + "}", "KSV-0017"},
	} {
		manifest, want[c.rule+" "+c.kind+"/"+c.name] = manifest+object(c.version, c.kind, c.name, c.spec), true
	}
	manifest += object(argo, "Workflow", "clean", "{"+asUser+", templates: [{container: "+good+"}]}") +
		object(tekton, "TaskRun", "clean", "{"+asUser+", taskSpec: {stepTemplate: {securityContext: {readOnlyRootFilesystem: true}}, steps: [{image: 'a:1'}]}}")

	_, e := newDeployer(t, "k8s/all.yaml", manifest).gate(1, "--manifests", "k8s")
	for _, f := range e.Findings {
		delete(want, f.Rule+" "+f.Resource)
	}
	testenv.Equal(t, "missed", fmt.Sprint(want), "map[]")
	lacks(t, failing(e), "/clean")
	testenv.Equal(t, "unexamined", unexamined(e), "")
}

func TestCleanManifestsAreReadAndKindsWithNoRuleAreNamed(t *testing.T) {
	t.Parallel()
	u := newDeployer(t, "k8s/empty.yaml", "apiVersion: v1\nkind: List\nitems: []\n", "k8s/empty.json", `{"apiVersion":"v1","kind":"PodList","items":null}`)
	said, _ := u.gate(2, "--manifests", "k8s")
	testenv.Contains(t, said, "k8s is empty: it has no manifest to check")

	const schema = "{properties: {image: {type: string}, securityContext: {properties: {privileged: {type: boolean}}}, n: {minimum: -1, default: 0.5}}}"
	u.write("k8s/all.yaml", namespace+"---\n"+pod+"    resources: {limits: {cpu: 0.5}}\n"+
		object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "a", "{container: "+schema+"}")+
		object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "a", "{values: {image: 'a:1'}}")+
		object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "b", "{}")+
		object("v1", "Service", "a", "{}"))
	said, e := u.gate(0, "--manifests", "k8s")
	testenv.Equal(t, "unexamined", unexamined(e),
		"1 CustomResourceDefinition.apiextensions.k8s.io k8s/all.yaml:18; 2 HelmRelease.helm.toolkit.fluxcd.io k8s/all.yaml:20; 1 Namespace k8s/all.yaml:1")
	testenv.Contains(t, said, "NOT EXAMINED", "HelmRelease.helm.toolkit.fluxcd.io 2 k8s/all.yaml:20", "3 kinds not examined")

	said, e = u.gate(2, "--manifests", "k8s", "--fail-unexamined", "--exclude", "Namespace", "--exclude", "*.k8s.io")
	testenv.Contains(t, said, "no rule examined 2 uses of HelmRelease.helm.toolkit.fluxcd.io", "COULD NOT CHECK: 1 problem")
	testenv.Equal(t, "exclusions on record", len(e.Excluded), 2)
}

func TestGateReadsNoChartOrManifestInAPlanAndSaysSo(t *testing.T) {
	t.Parallel()
	mirror := os.Getenv("DLOCK_TEST_PROVIDER_MIRROR")
	testenv.RequireFile(t, mirror)
	u := newDeployer(t, ".terraformrc", mirrorAt(mirror), "chart/Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}",
		"infra/main.tf", `resource "helm_release" "a" {
  name  = "a"
  chart = "../chart"
}
resource "kubernetes_manifest" "a" {
  manifest = { apiVersion = "v1", kind = "Pod", metadata = { name = "a", namespace = "shop" },
  spec = { containers = [{ name = "a", image = "a:1", securityContext = { privileged = true } }] } }
}
terraform {
  required_providers {
    helm       = { source = "registry.terraform.io/hashicorp/helm" }
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
  }
}
`)
	u.set("KUBE_CONFIG_PATH=" + opstest.StartCluster(t).Kubeconfig)
	said, e := u.gate(2, "--terraform", "infra", "--fail-unexamined")
	testenv.Equal(t, "unexamined", unexamined(e), "1 helm_release infra/main.tf:1; 1 kubernetes_manifest infra/main.tf:5")
	testenv.Contains(t, said, "no rule examined 1 use of helm_release", "no rule examined 1 use of kubernetes_manifest")
}
