package finding

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

// addressFields are those through which clients find a Service, besides its ports.
var addressFields = []string{"spec.type", "spec.clusterIP", "spec.externalIPs", "spec.externalName", "spec.loadBalancerIP", "spec.loadBalancerClass"}

func findServices(s *survey) {
	for _, service := range s.existing("Service", s.t.Start) {
		selected := s.selectedBy(service, s.t.Start)
		g := s.groupOf(service, selected)
		if g == (timeline.Group{}) {
			continue
		}
		for _, moment := range s.checkpoints {
			if reportLostService(s, service, g, selected, moment) {
				s.covered[service.Ref()] = true
				break
			}
		}
		if !s.covered[service.Ref()] {
			reportMovedService(s, service, g)
		}
	}
}

// selectedBy returns the pods that a Service selects at a moment, whether they are ready or not.
func (s *survey) selectedBy(o *timeline.Object, moment int) []*timeline.Pod {
	var service corev1.Service
	// A Service need not have a selector.
	_ = json.Unmarshal(explain.Field(o.AsOf(moment).Spec, "selector"), &service.Spec.Selector)
	return s.matching(o.Namespace, service.Spec.Selector, moment, func(labels map[string]string) bool { return kube.Selects(&service, labels) })
}

// reportLostService reports whether it found that a Service is gone at a moment, or no longer selects any pod.
func reportLostService(s *survey, service *timeline.Object, g timeline.Group, selected []*timeline.Pod, moment int) bool {
	now := s.successor(service, moment)
	if allScaledIn(selected, moment) {
		return false
	}
	if now == nil {
		last := s.t.Objects.Last(service.Kind, service.Namespace, service.Name, moment)
		if s.askedToGo(last, g) {
			return false
		}
		d := s.about("service", result.Stop, service.Ref(), g)
		d.say("is deleted")
		d.harm = "delete the Service " + service.Name
		d.Next = "Move its clients to another Service first, or make it again under the same name as a Service of your own."
		s.blameDeletion(d, last)
		return true
	}
	if selected == nil || s.selectedBy(now, moment) != nil {
		return false
	}
	d := s.about("service", result.Stop, service.Ref(), g)
	d.say("selects no pod any more")
	d.harm = "leave the Service " + service.Name + " with no pod behind it"
	d.Details = []string{"it selected " + podNames(selected)}
	d.Next = "Do not ship this until the Service's selector and the pods' labels agree."
	s.blameEdits(d, now, moment, changesWithin(service.AsOf(s.t.Start), now.AsOf(moment), "spec.selector"))
	if last := lastPodOf(selected[0], moment); d.Changes == nil && last.ExistsAt(moment) {
		blameLabels(s, d, selected[0], last, now.AsOf(moment), moment)
	}
	return true
}

// blameLabels gives a finding the changes to those labels of a member for which a Service looks.
func blameLabels(s *survey, d *draft, first, last *timeline.Pod, service timeline.Version, moment int) {
	changes := filter(changesWithin(first.AsOf(s.t.Start), last.AsOf(moment), "metadata.labels"), func(change explain.Change) bool {
		return explain.Field(service.Spec, "selector"+strings.TrimPrefix(change.Path, "metadata.labels")) != nil
	})
	if first == last || last.Workload() == nil {
		s.blameEdits(d, last.Object, moment, changes)
		return
	}
	for i := range changes {
		changes[i].Path = "spec.template." + changes[i].Path
	}
	s.blameEdits(d, last.Workload(), moment, changes)
}

func reportMovedService(s *survey, service *timeline.Object, g timeline.Group) {
	now := s.successor(service, s.end)
	if now == nil {
		return
	}
	before, after := service.AsOf(s.t.Start), now.AsOf(s.end)
	ports, addresses := changesWithin(before, after, "spec.ports"), changesWithin(before, after, addressFields...)
	var what []string
	switch was, is := portsOf(before), portsOf(after); {
	case ports == nil:
	case was != is:
		what = append(what, fmt.Sprintf("its ports from %s to %s", was, is))
	default:
		what = append(what, pathsOf(ports))
	}
	for _, change := range addresses {
		if change.Path == "spec.type" {
			what = append(what, fmt.Sprintf("its type from %s to %s", change.Old, change.New))
		} else if !slices.Contains(what, "its address") {
			what = append(what, "its address")
		}
	}
	if what == nil {
		return
	}
	s.covered[service.Ref()] = true
	d := s.about("service", result.Caution, service.Ref(), g)
	d.say("changes %s", strings.Join(what, ", and "))
	d.harm = fmt.Sprintf("change how clients reach the Service %s", service.Name)
	d.Next = "Check the clients, load balancers and firewall rules that use it."
	if now != service {
		d.Details = []string{"it was deleted and made again"}
	}
	s.blameEdits(d, now, s.end, changesWithin(before, after, "spec"))
}

// portsOf reads like "8030, 9030".
func portsOf(service timeline.Version) string {
	var ports []struct{ Port int }
	// A Service need not have ports.
	_ = json.Unmarshal(explain.Field(service.Spec, "ports"), &ports)
	var numbers []string
	for _, port := range ports {
		numbers = append(numbers, fmt.Sprint(port.Port))
	}
	return cmp.Or(strings.Join(distinct(numbers), ", "), "none")
}
