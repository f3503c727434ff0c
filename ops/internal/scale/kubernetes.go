package scale

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const deploymentForm = "k8s://NAMESPACE/DEPLOYMENT"

// A deployment is in the cluster that kubectl would use, or else in the one that we run in.
type deployment struct{ namespace, name string }

var isObjectName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`).MatchString

func parseDeployment(u *url.URL) (Target, error) {
	d := deployment{u.Host, strings.TrimPrefix(u.Path, "/")}
	if !isObjectName(d.namespace) || !isObjectName(d.name) || u.RawQuery != "" {
		return nil, errors.New("--target wants " + deploymentForm)
	}
	return d, nil
}

func (d deployment) String() string           { return "k8s://" + d.namespace + "/" + d.name }
func (d deployment) queryValues() queryValues { return queryValues{d.namespace, d.name} }

func (d deployment) scalePath() string {
	return "/apis/apps/v1/namespaces/" + d.namespace + "/deployments/" + d.name + "/scale"
}

func (d deployment) autoscalersPath() string {
	return "/apis/autoscaling/v2/namespaces/" + d.namespace + "/horizontalpodautoscalers"
}

// A kubeObject is what we read of a Scale, a HorizontalPodAutoscaler or a list of those.
type kubeObject struct {
	Metadata struct{ Name, ResourceVersion string }
	Spec     struct {
		Replicas, MinReplicas, MaxReplicas int
		ScaleTargetRef                     struct{ Kind, Name string }
	}
	Items []kubeObject
}

func connectToCluster() (*rest.RESTClient, error) {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; set KUBECONFIG")
	} else if err != nil {
		return nil, err
	}
	config.Timeout = 30 * time.Second
	return rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
}

func send(ctx context.Context, request *rest.Request) (o kubeObject, err error) {
	result := request.SetHeader("Accept", "application/json").Do(ctx)
	if err := result.Error(); err != nil {
		return o, err
	}
	body, _ := result.Raw() // its error is the one above
	return o, json.Unmarshal(body, &o)
}

// Read gives an autoscaler's minimum if there is one, since it would undo a change of the replicas.
func (d deployment) Read(ctx context.Context) (State, error) {
	cluster, err := connectToCluster()
	if err != nil {
		return State{}, err
	}
	scale, err := send(ctx, cluster.Get().AbsPath(d.scalePath()))
	if err != nil {
		return State{}, err
	}
	autoscalers, err := send(ctx, cluster.Get().AbsPath(d.autoscalersPath()))
	if err != nil {
		return State{}, err
	}
	state := State{Setting: "the replicas", Capacity: scale.Spec.Replicas, Ceiling: noCeiling, version: scale.Metadata.ResourceVersion}
	for _, hpa := range autoscalers.Items {
		switch ref := hpa.Spec.ScaleTargetRef; {
		case ref.Kind != "Deployment" || ref.Name != d.name:
		case state.autoscaler != "":
			return State{}, fmt.Errorf("both %s and %s autoscale it, so Kubernetes heeds neither", state.autoscaler, hpa.Metadata.Name)
		case scale.Spec.Replicas == 0 && hpa.Spec.MinReplicas > 0:
			return State{}, fmt.Errorf("it has no replicas, which turns its autoscaler %s off", hpa.Metadata.Name)
		default:
			state = State{"the minimum of the autoscaler " + hpa.Metadata.Name, hpa.Spec.MinReplicas, hpa.Spec.MaxReplicas, hpa.Metadata.Name, hpa.Metadata.ResourceVersion}
		}
	}
	return state, nil
}

func (d deployment) Raise(ctx context.Context, from State, capacity int) error {
	cluster, err := connectToCluster()
	if err != nil {
		return err
	}
	path, field := d.scalePath(), "replicas"
	if from.autoscaler != "" {
		path, field = d.autoscalersPath()+"/"+from.autoscaler, "minReplicas"
	}
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{%q:%d}}`, from.version, field, capacity)
	_, err = send(ctx, cluster.Patch(types.MergePatchType).AbsPath(path).Param("fieldManager", "dlockops").Body(patch))
	if apierrors.IsConflict(err) {
		return errChanged
	}
	return err
}
