//go:build unix

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
)

const harmless = `variable "password" {
  default   = "` + secret + `"
  sensitive = true
}
resource "terraform_data" "release" { input = [var.password, "checked"] }
`

func TestEitherPlannerPassesAHarmlessPlanAndNamesMalformedCode(t *testing.T) {
	for _, planner := range []string{"tofu", "terraform"} {
		t.Run(planner, func(t *testing.T) {
			t.Parallel()
			testenv.Require(t, planner)
			u := newDeployer(t, "infra/main.tf", harmless, "infra/all.yaml", namespace, "infra/extra.tofu", `resource "terraform_data" "extra" {}`)
			args := []string{"--terraform", "infra", "--planner", planner, "--manifests", "infra"}
			if planner == "terraform" {
				said, _ := u.gate(2, args...)
				testenv.Contains(t, said, "infra/extra.tofu: no scanner read it")
				u.write("infra/extra.tf.json", `{"resource":{"terraform_data":{"extra":{}}}}`)
				testenv.OK(t, os.Remove(u.path("infra/extra.tofu")))
			}
			said, e := u.gate(0, args...)
			testenv.Contains(t, said, "Plan: 2 resources, sha256 "+e.Plan.SHA256)
			testenv.Equal(t, "the record", fmt.Sprint(e.Plan.Changes, e.Tools[0].Name, e.Tools[0].Version[:2], len(e.Plan.SHA256)), "map[create:2]"+planner+"1.64")

			u.write("infra/prod/main.tf", harmless)
			said, _ = u.gate(2, args[:4]...)
			testenv.Contains(t, said, "infra/prod/main.tf: no scanner read it, since it is no part of the plan")

			u.write("infra/main.tf", `output "n" { value = tonumber(lower("`+secret+`")) }`)
			u.gate(2, args[:4]...)
			u.write("infra/main.tf", "\nlocals { password = \""+secret+"\" oops }\n")
			said, _ = u.gate(2, args[:4]...)
			testenv.Contains(t, said, "Could not check: "+planner+" init failed", "infra/main.tf:2: ")
		})
	}
}

func TestPlanThatTrivyCannotParseIsNoPass(t *testing.T) {
	t.Parallel()
	u := newDeployer(t, "infra/main.tf", harmless)
	u.write("bin/trivy", `#!/bin/sh
echo '{"Results":[{"Target":".","Type":"terraformplan","MisconfSummary":{"Successes":51}}]}'`) // as it does then
	u.set("PATH=" + u.path("bin") + ":" + os.Getenv("PATH"))
	said, _ := u.gate(2, "--terraform", "infra")
	testenv.Contains(t, said, "trivy did not read the plan")
}

const onAWS = `terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}
`

// newAWSDeployer returns a user who can plan for AWS in infra, with no account.
func newAWSDeployer(t *testing.T, files ...string) *user {
	provider, mirror := os.Getenv("DLOCK_TEST_AWS_PROVIDER"), t.TempDir()
	testenv.RequireFile(t, provider)
	home := filepath.Join(mirror, "registry.terraform.io/hashicorp/aws/4.0.0", runtime.GOOS+"_"+runtime.GOARCH)
	testenv.OK(t, os.MkdirAll(home, 0o700))
	testenv.OK(t, os.Symlink(provider, filepath.Join(home, filepath.Base(provider))))
	return newDeployer(t, append(files, "infra/versions.tf", onAWS+`provider "aws" {
  region                      = "us-east-1"
  access_key                  = "none"
  secret_key                  = "`+secret+`"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
  endpoints {
    ec2 = "http://127.0.0.1:0"
    iam = "http://127.0.0.1:0"
    sts = "http://127.0.0.1:0"
  }
}`,
		".terraformrc", mirrorAt(mirror))...)
}

func mirrorAt(dir string) string {
	return fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", dir)
}

func TestFindingsOfAPlanHaveTheirValuesAndPlaces(t *testing.T) {
	t.Parallel()
	const volume = "  availability_zone = \"us-east-1a\"\n  size = 1\n"
	u := newAWSDeployer(t, "infra/cidr", "0.0.0.0/0",
		"infra/main.tf", `resource "aws_security_group" "ssh" {
  ingress {
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = [file("cidr")] # which a scan of the source cannot see
  }
}
module "open" {
  source   = "../disk"
  for_each = toset(["a.b", "c]"])
}
#trivy:ignore:AVD-AWS-0026
module "excused" { source = "../disk" }
resource "aws_ebs_volume" "scratch" {
`+volume+`  encrypted = false # tfsec:ignore:*
}
resource "terraform_data" "script" { input = "cat <<EOF\nhi\nEOF\necho $${done}\n" }
resource "aws_security_group" "partly_known" {
  ingress {
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = ["0.0.0.0/0", terraform_data.script.id] # which the plan cannot show
  }
}
`,
		"disk/main.tf", onAWS+`resource "aws_ebs_volume" "data" {`+"\n"+volume+"}\n")

	said, e := u.gate(1, "--terraform", "infra", "--allow-suppressions")
	testenv.Equal(t, "failing", failing(e), `AWS-0026 disk/main.tf:6 module.open["a.b"].aws_ebs_volume.data; `+
		`AWS-0026 disk/main.tf:6 module.open["c]"].aws_ebs_volume.data; AWS-0107 infra/main.tf:1 aws_security_group.ssh; `+
		`AWS-0107 infra/main.tf:21 aws_security_group.partly_known`)
	testenv.Contains(t, said, "(suppressed) module.excused.aws_ebs_volume.data", "(suppressed) aws_ebs_volume.scratch")
}

func TestFindingsOfPoliciesThatAllowEverything(t *testing.T) {
	t.Parallel()
	policy := func(statement string) string { return "policy = jsonencode({ Statement = " + statement + " })" }
	everything := policy(`{ Effect = "Allow", Action = "*", Resource = "*" }`)
	u := newAWSDeployer(t, "infra/main.tf", strings.Join([]string{
		`resource "aws_iam_policy" "plain" { ` + everything + ` }`,
		`resource "aws_iam_policy" "lists" { ` + policy(`[{ Effect = "Allow", Action = ["s3:Get*", "*:*"], Resource = ["*"] }]`) + ` }`,
		`resource "aws_iam_policy" "document" { policy = data.aws_iam_policy_document.all.json }`,
		"resource \"aws_iam_role\" \"inline\" {\nassume_role_policy = \"{}\"\ninline_policy {\nname = \"a\"\n" + everything + "\n}\n}",
		"resource \"aws_iam_user_policy_attachment\" \"managed\" {\nuser = \"a\"\npolicy_arn = \"arn:aws:iam::aws:policy/AdministratorAccess\"\n}",
		`resource "aws_iam_policy" "later" { ` + policy(`{ Effect = "Allow", Action = "*", Resource = terraform_data.a[0].id }`) + ` }`,
		`resource "terraform_data" "a" { count = 2 }`,
		`resource "aws_iam_policy" "denies" { ` + policy(`{ Effect = "Deny", Action = "*", Resource = "*" }`) + ` }`,
		`resource "aws_iam_policy" "narrow" { ` + policy(`{ Effect = "Allow", Action = "ec2:Describe*", Resource = "*" }`) + ` }`,
		"#trivy:ignore:DLOCKOPS-0001\n" + `resource "aws_iam_policy" "excused" { ` + everything + ` }`,
		"data \"aws_iam_policy_document\" \"all\" {\nstatement {\nactions = [\"*\"]\nresources = [\"*\"]\n}\n}",
		`resource "terraform_data" "numbers" { input = [-1, 0.5] }`,
	}, "\n"))
	_, e := u.gate(1, "--terraform", "infra", "--allow-suppressions")
	testenv.Equal(t, "failing", failing(e), "DLOCKOPS-0001 infra/main.tf:1 aws_iam_policy.plain; DLOCKOPS-0001 infra/main.tf:11 aws_iam_user_policy_attachment.managed; "+
		"DLOCKOPS-0001 infra/main.tf:2 aws_iam_policy.lists; DLOCKOPS-0001 infra/main.tf:3 aws_iam_policy.document; DLOCKOPS-0001 infra/main.tf:4 aws_iam_role.inline")
	testenv.Equal(t, "unexamined", unexamined(e), "1 aws_iam_policy.policy infra/main.tf:15; 3 terraform_data infra/main.tf:16")
}

func TestOfflineKeepsToolsFromTheProxyThatLeadsOut(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	u := newDeployer(t, "k8s/all.yaml", namespace, "infra/main.tf", strings.Replace(onAWS, "registry.terraform.io", "registry.invalid", 1))
	u.set("HTTPS_PROXY="+proxy.URL, "HTTP_PROXY="+proxy.URL)

	u.gate(2, "--terraform", "infra", "--manifests", "k8s")
	testenv.Equal(t, "requests when offline", asked.Load(), 0)
	u.run(2, "gate", "--terraform", "infra")
	testenv.Equal(t, "there are some otherwise", asked.Load() > 0, true)
}
