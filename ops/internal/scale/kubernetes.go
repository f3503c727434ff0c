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

// path is that of its scale alone, unless its annotations are needed.
func (d deployment) path(marked bool) string {
	whole := "/apis/apps/v1/namespaces/" + d.namespace + "/deployments/" + d.name
	if marked {
		return whole
	}
	return whole + "/scale"
}

func (d deployment) autoscalersPath() string {
	return "/apis/autoscaling/v2/namespaces/" + d.namespace + "/horizontalpodautoscalers"
}

// A kubeObject is what we read of a Deployment, its Scale, a HorizontalPodAutoscaler or a list of those.
type kubeObject struct {
	Metadata struct {
		Name, ResourceVersion string
		Labels, Annotations   map[string]string
		OwnerReferences       []struct {
			Kind, Name string
			Controller bool
		}
	}
	Spec struct {
		Replicas, MinReplicas, MaxReplicas int
		ScaleTargetRef                     struct{ Kind, Name string }
	}
	Items []kubeObject
}

// checkOwner refuses an autoscaler whose controller would put its minimum back.
func (o kubeObject) checkOwner() error {
	keda := o.Metadata.Labels["scaledobject.keda.sh/name"]
	for _, owner := range o.Metadata.OwnerReferences {
		if owner.Kind == "ScaledObject" {
			keda = owner.Name
		} else if owner.Controller {
			return fmt.Errorf("the %s %s owns its autoscaler %s, and would undo a change; raise the minimum there", owner.Kind, owner.Name, o.Metadata.Name)
		}
	}
	if keda != "" {
		return fmt.Errorf("KEDA owns its autoscaler %s, and would undo a change; raise minReplicaCount in the ScaledObject %s, or give that a cron trigger", o.Metadata.Name, keda)
	}
	return nil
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
func (d deployment) Read(ctx context.Context, marked bool) (State, error) {
	cluster, err := connectToCluster()
	if err != nil {
		return State{}, err
	}
	scale, err := send(ctx, cluster.Get().AbsPath(d.path(marked)))
	if err != nil {
		return State{}, err
	}
	autoscalers, err := send(ctx, cluster.Get().AbsPath(d.autoscalersPath()))
	if err != nil {
		return State{}, err
	}
	state, holder := State{Setting: "the replicas", Capacity: scale.Spec.Replicas, Ceiling: noCeiling}, scale
	for _, hpa := range autoscalers.Items {
		switch ref := hpa.Spec.ScaleTargetRef; {
		case ref.Kind != "Deployment" || ref.Name != d.name:
		case hpa.checkOwner() != nil:
			return State{}, hpa.checkOwner()
		case state.autoscaler != "":
			return State{}, fmt.Errorf("both %s and %s autoscale it, so Kubernetes heeds neither", state.autoscaler, hpa.Metadata.Name)
		case scale.Spec.Replicas == 0 && hpa.Spec.MinReplicas > 0:
			return State{}, fmt.Errorf("it has no replicas, which turns its autoscaler %s off", hpa.Metadata.Name)
		default:
			state = State{Setting: "the minimum of the autoscaler " + hpa.Metadata.Name, Capacity: hpa.Spec.MinReplicas, Ceiling: hpa.Spec.MaxReplicas, autoscaler: hpa.Metadata.Name}
			holder = hpa
		}
	}
	state.version = holder.Metadata.ResourceVersion
	if marked {
		state.marked, state.mark = true, holder.Metadata.Annotations[markName]
	}
	return state, nil
}

func (d deployment) Set(ctx context.Context, from State, capacity int, mark string) error {
	cluster, err := connectToCluster()
	if err != nil {
		return err
	}
	path, field := d.path(from.marked), "replicas"
	if from.autoscaler != "" {
		path, field = d.autoscalersPath()+"/"+from.autoscaler, "minReplicas"
	}
	annotations := ""
	if mark != "" {
		annotations = fmt.Sprintf(`,"annotations":{%q:%q}`, markName, mark)
	} else if from.mark != "" {
		annotations = fmt.Sprintf(`,"annotations":{%q:null}`, markName)
	}
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q%s},"spec":{%q:%d}}`, from.version, annotations, field, capacity)
	_, err = send(ctx, cluster.Patch(types.MergePatchType).AbsPath(path).Param("fieldManager", "dlockops").Body(patch))
	if apierrors.IsConflict(err) {
		return errChanged
	}
	return err
}
