package kubelet

import (
	"cmp"
	"context"
	"runtime"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type node struct{ name, address string }

// The addresses are in the range from which pods get theirs, further on than any run gets.
var nodes = []node{
	{"node-0", "198.18.255.1"},
	{"node-1", "198.18.255.2"},
	{"node-2", "198.18.255.3"},
}

const (
	region      = "local"
	kubeletPort = 10250
)

// object returns the node as its kubelet would register it. It has this machine's architecture, for which
// the operator was built too. Its capacity is only reported: every pod fits.
// Its zone is named after it, so that the comparison of twins takes both for noise.
func (n node) object() *corev1.Node {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("256"),
		corev1.ResourceMemory:           resource.MustParse("2Ti"),
		corev1.ResourceEphemeralStorage: resource.MustParse("16Ti"),
		corev1.ResourcePods:             resource.MustParse("1000"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.name, Labels: map[string]string{
			corev1.LabelHostname:       n.name,
			corev1.LabelOSStable:       "linux",
			corev1.LabelArchStable:     runtime.GOARCH,
			corev1.LabelTopologyRegion: region,
			corev1.LabelTopologyZone:   "zone-of-" + n.name,
		}},
		Status: corev1.NodeStatus{
			Capacity:        capacity,
			Allocatable:     capacity,
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: n.address}, {Type: corev1.NodeHostName, Address: n.name}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: kubeletPort}},
			NodeInfo:        corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: runtime.GOARCH},
			Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"}},
		},
	}
}

func registerNodes(ctx context.Context, c client.Client) error {
	for _, n := range nodes {
		if err := c.Create(ctx, n.object()); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return nil
}

// hostAddress returns the address of a node. One that a user has named, and that is none of ours, shares that of the first.
func hostAddress(name string) string {
	for _, n := range nodes {
		if n.name == name {
			return n.address
		}
	}
	return nodes[0].address
}

// place picks a node for a pod, taking the nodes in turn, and gives it a new address.
func (k *Kubelet) place(pod *corev1.Pod) (node, ip string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.lastIP = k.lastIP.Next()
	k.bound++
	return cmp.Or(pod.Spec.NodeName, requiredNode(pod), nodes[k.bound%len(nodes)].name), k.lastIP.String()
}

// requiredNode returns the node that a DaemonSet has named in its pod's affinity, or "".
func requiredNode(pod *corev1.Pod) (node string) {
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil {
		return ""
	}
	required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil {
		return ""
	}
	for _, term := range required.NodeSelectorTerms {
		if len(term.MatchFields) == 1 && len(term.MatchFields[0].Values) == 1 {
			node = term.MatchFields[0].Values[0]
		}
	}
	return node
}
